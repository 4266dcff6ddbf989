// The wrappers of all the GPU layers, which are one library.
#include "recording/interpose/hooks.h"

STRAIT_WRAPPERS(gpu) = strait::interpose::kHookWrappers;
