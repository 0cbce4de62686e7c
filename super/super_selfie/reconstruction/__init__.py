"""Once a photo: the regions, depth and mesh of the people, and other views of them."""
