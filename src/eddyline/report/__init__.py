"""A state folder as an analyst sees it, and the pages that show it, offline or live."""
