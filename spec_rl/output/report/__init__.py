"""One HTML file with the pictures. Needs the extra `report`."""
