"""From atop and Netdata to tidy tables of what each node did."""
