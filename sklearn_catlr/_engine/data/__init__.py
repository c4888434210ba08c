"""Where the rows live, and the products that can be taken with them."""
