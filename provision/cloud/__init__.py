"""Machines that rayrig rents itself, and gives back."""
