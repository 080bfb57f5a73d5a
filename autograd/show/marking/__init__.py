"""One marker, for a worksheet and for predict mode in a terminal and on the page."""
