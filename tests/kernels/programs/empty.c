/* A library that only depends on another. */
int nothing;
