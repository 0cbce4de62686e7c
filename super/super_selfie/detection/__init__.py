"""What a photo says before any head is fitted: its borders, faces, landmarks, accessories and lens."""
