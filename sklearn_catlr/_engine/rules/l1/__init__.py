"""The automatic rule under L1, and the two models of the loss that it minimises."""
