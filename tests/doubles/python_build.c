// Stands in for a build of Python that Strait does not know. Its objects are all zeros.
char PyCode_Type[512];
const char* Py_GetVersion(void) { return VERSION; }
void _PyEval_EvalFrameDefault(void) {}
#ifdef ALSO
void ALSO(void) {}
#endif
