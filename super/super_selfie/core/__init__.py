"""What every stage uses: photos, pixel formats, image operators, threads and results."""
