-- A score among units or waiting orders is a multiple of this, which says what it is, plus its number in line.
return 1e12
