"""What a photo says before any head is fitted: where its picture is, and how near each face was."""
