"""Trees as text and pictures, and the course's figure style."""
