"""The Fellegi-Sunter model: a mixture of classes over agreement patterns, and its fit by EM."""
