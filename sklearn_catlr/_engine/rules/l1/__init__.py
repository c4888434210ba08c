"""The automatic rule under L1, and the models of the loss that it minimises."""
