#include "spin.h"

void in_plugin(double seconds) { SPIN(seconds); }

#ifdef SLOW_TO_CLOSE
__attribute__((destructor)) static void closing(void) { SPIN(0.02); }
#endif
