#pragma once

// A negative kernel does not compile.
void one_step(long kernel);
void close_cache(void);
// Uses enough CPU time to be sampled, however busy the machine is.
void compute(void);
