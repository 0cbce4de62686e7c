"""Once a photo: the fitted head, the regions, depth and mesh of the people, and other views of them."""
