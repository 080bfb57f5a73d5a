"""What notices that training cannot do what was meant. None of the maths is here."""
