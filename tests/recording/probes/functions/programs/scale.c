long scale(long value) { return FACTOR * value + 1000; }
