// Python's own main, in a program that has its own copy of the type of code objects.
extern char PyCode_Type[];
int Py_BytesMain(int count, char** words);

int main(int count, char** words) {
  char* volatile type = PyCode_Type;
  return *type == 0 ? 2 : Py_BytesMain(count, words);
}
