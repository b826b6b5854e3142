"""Matches whose records share almost nothing, which no fit can see."""

ASSUMPTION = (
    "The missed-match rate assumes that matches whose records share almost nothing are no commoner than the fitted "
    "model implies from the matches that can be seen. No method can check that without labels."
)
INVISIBLE = (0.01, 0.05)  # the estimate is also made as if these further shares of the matches were so
