// A library that has another use for the name of wait(2).
int wait(int seconds) { return seconds + 1; }
