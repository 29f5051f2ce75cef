"""Settings, each declared once. The command line, the page and the Python signatures are made from them."""
