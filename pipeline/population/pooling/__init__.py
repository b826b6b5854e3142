"""One model for all strata, in which thin strata, and those that some lists do not reach, borrow from the rest."""
