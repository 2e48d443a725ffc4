/* Runs the steps of hatlib_guard.py when hatlib is the caller. A package does not link Python: it
 * looks for these functions in the process, and in a program without them does nothing. */
static struct {
  bool is_present;
  int (*Py_IsInitialized)(void);
  void *(*PyGILState_GetThisThreadState)(void);
  int (*PyGILState_Ensure)(void);
  void (*PyGILState_Release)(int);
  void *(*PyErr_Occurred)(void);
  void *(*PyEval_GetGlobals)(void);
  void *(*PyDict_New)(void);
  void *(*PyDict_GetItemString)(void *, const char *);
  const char *(*PyUnicode_AsUTF8)(void *);
  void *(*PyRun_StringFlags)(const char *, int, void *, void *, void *);
  void *(*PyObject_CallFunction)(void *, const char *, ...);
  void (*Py_DecRef)(void *);
  unsigned long (*PyThread_get_thread_ident)(void);
  int (*PyThreadState_SetAsyncExc)(unsigned long, void *);
} mtlc_hat_python;

static void mtlc_hat_find_python(void) {
  void *process = dlopen(NULL, RTLD_LAZY), *found;
  if (!process) return;
#define MTLC_HAT_FIND(name)                      \
  if (!(found = dlsym(process, #name))) return; \
  memcpy(&mtlc_hat_python.name, &found, sizeof found)
  MTLC_HAT_FIND(Py_IsInitialized);
  MTLC_HAT_FIND(PyGILState_GetThisThreadState);
  MTLC_HAT_FIND(PyGILState_Ensure);
  MTLC_HAT_FIND(PyGILState_Release);
  MTLC_HAT_FIND(PyErr_Occurred);
  MTLC_HAT_FIND(PyEval_GetGlobals);
  MTLC_HAT_FIND(PyDict_New);
  MTLC_HAT_FIND(PyDict_GetItemString);
  MTLC_HAT_FIND(PyUnicode_AsUTF8);
  MTLC_HAT_FIND(PyRun_StringFlags);
  MTLC_HAT_FIND(PyObject_CallFunction);
  MTLC_HAT_FIND(Py_DecRef);
  MTLC_HAT_FIND(PyThread_get_thread_ident);
  MTLC_HAT_FIND(PyThreadState_SetAsyncExc);
#undef MTLC_HAT_FIND
  mtlc_hat_python.is_present = true;
}

/* This and the next need Python's lock. */
static bool mtlc_hat_caller_is_hatlib(void) {
  void *globals = mtlc_hat_python.PyEval_GetGlobals();
  void *name = globals ? mtlc_hat_python.PyDict_GetItemString(globals, "__name__") : NULL;
  const char *text = name ? mtlc_hat_python.PyUnicode_AsUTF8(name) : NULL;
  return text && strncmp(text, "hatlib.", strlen("hatlib.")) == 0;
}

/* What the step returns, or NULL if it raised an exception, which then stays set. */
static void *mtlc_hat_run_step(const char *step, const char *function, const char *message) {
  enum { mtlc_hat_file_input = 257 };
  static void *steps;
  if (!steps) {
    void *globals = mtlc_hat_python.PyDict_New();
    if (!globals || !mtlc_hat_python.PyRun_StringFlags((const char *)mtlc_hat_guard,
                                                       mtlc_hat_file_input, globals, globals, NULL))
      return NULL;
    steps = globals;
  }
  return mtlc_hat_python.PyObject_CallFunction(mtlc_hat_python.PyDict_GetItemString(steps, step),
                                               "sz", function, message);
}

static bool mtlc_hat_ask_hatlib(const char *step, const char *function, const char *message) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, mtlc_hat_find_python);
  if (!mtlc_hat_python.is_present || !mtlc_hat_python.Py_IsInitialized() ||
      !mtlc_hat_python.PyGILState_GetThisThreadState())
    return true;
  const char *objection = "";
  int state = mtlc_hat_python.PyGILState_Ensure();
  void *answer = NULL;
  if (!mtlc_hat_python.PyErr_Occurred() && mtlc_hat_caller_is_hatlib()) {
    answer = mtlc_hat_run_step(step, function, message);
    /* ctypes does not look for an exception that is set, but Python raises this kind by itself. */
    if (answer && message)
      mtlc_hat_python.PyThreadState_SetAsyncExc(mtlc_hat_python.PyThread_get_thread_ident(), answer);
    else if (!answer || !(objection = mtlc_hat_python.PyUnicode_AsUTF8(answer)))
      objection = "Python raised an exception while the arrays were checked";
  }
  bool agrees = !*objection;
  if (!agrees && !message) snprintf(mtlc_hat_error, sizeof mtlc_hat_error, "%s", objection);
  if (answer) mtlc_hat_python.Py_DecRef(answer);
  mtlc_hat_python.PyGILState_Release(state);
  return agrees;
}
