"""`rayrig up` beside `ray up`, on lab nodes. Needs root."""
