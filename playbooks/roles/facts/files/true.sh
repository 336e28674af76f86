# Getting this far is the test.
