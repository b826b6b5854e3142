"""What every other package rests on: the study, errors, storage, shuffles and the compiler's settings."""
