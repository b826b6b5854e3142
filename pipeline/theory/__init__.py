"""What no linkage can achieve. Sections and equations are those of Johndrow, Lum and Dunson (Biometrika, 2018)."""
