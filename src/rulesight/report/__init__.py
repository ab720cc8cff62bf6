"""English, pictures, the HTML page and the Prolog export."""
