"""What is in a photo: its faces, each person's matte, and the background behind them."""
