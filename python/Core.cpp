// The module enzyme_mlir._core, which calls a compiled kernel without the GIL.

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include "enzyme_mlir/runtime/call.h"

#include <cstring>
#include <vector>

namespace {

/// The memory of a call's arrays. Holding a view keeps an array from resizing.
class Buffers {
public:
  explicit Buffers(size_t count) {
    views.reserve(count);
    buffers.reserve(count);
  }
  Buffers(const Buffers &) = delete;
  Buffers &operator=(const Buffers &) = delete;
  ~Buffers() {
    for (Py_buffer &view : views)
      PyBuffer_Release(&view);
  }

  bool addAll(PyObject *list, int flags) {
    for (Py_ssize_t i = 0; i < PyList_Size(list); ++i)
      if (!add(PyList_GetItem(list, i), flags))
        return false;
    return true;
  }

  std::vector<EnzymeBuffer> buffers;

private:
  bool add(PyObject *array, int flags) {
    if (PyTuple_Check(array))
      return addSpan(array);
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, flags) != 0)
      return false;
    views.push_back(view);
    buffers.push_back({view.buf, view.len});
    return true;
  }

  bool addSpan(PyObject *span) {
    PyObject *address;
    long long bytes;
    if (!PyArg_ParseTuple(span, "OL", &address, &bytes))
      return false;
    buffers.push_back({PyLong_AsVoidPtr(address), bytes});
    return !PyErr_Occurred();
  }

  std::vector<Py_buffer> views;
};

} // namespace

static std::vector<int64_t> readSizes(PyObject *tuple) {
  std::vector<int64_t> sizes(PyTuple_Size(tuple));
  for (size_t i = 0; i < sizes.size() && !PyErr_Occurred(); ++i)
    sizes[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
  return sizes;
}

static PyObject *raiseExecutionError(const char *message) {
  PyObject *errors = PyImport_ImportModule("enzyme_mlir.errors");
  PyObject *type =
      errors ? PyObject_GetAttrString(errors, "ExecutionError") : nullptr;
  PyObject *text =
      type ? PyUnicode_DecodeUTF8(message, strlen(message), "replace")
           : nullptr;
  if (text)
    PyErr_SetObject(type, text);
  for (PyObject *object : {errors, type, text})
    Py_XDECREF(object);
  return nullptr;
}

/// See _core.pyi.
static PyObject *call(PyObject *, PyObject *const *arguments,
                      Py_ssize_t count) {
  if (count != 5 || !PyTuple_Check(arguments[1]) ||
      !PyList_Check(arguments[2]) || !PyList_Check(arguments[3]))
    return PyErr_Format(PyExc_TypeError,
                        "expected an entry, a tuple, two lists and a tape");
  std::vector<int64_t> sizes = readSizes(arguments[1]);
  auto entry = reinterpret_cast<EnzymeEntry>(PyLong_AsVoidPtr(arguments[0]));
  void *tape = PyLong_AsVoidPtr(arguments[4]);
  Buffers arrays(PyList_Size(arguments[2]) + PyList_Size(arguments[3]));
  if (PyErr_Occurred() || !arrays.addAll(arguments[2], PyBUF_SIMPLE) ||
      !arrays.addAll(arguments[3], PyBUF_WRITABLE))
    return nullptr;

  EnzymeCall request{sizes.data(), static_cast<int64_t>(sizes.size()),
                     arrays.buffers.data(),
                     static_cast<int64_t>(arrays.buffers.size()), tape};
  PyThreadState *thread = PyEval_SaveThread();
  const char *failure = entry(&request);
  PyEval_RestoreThread(thread);
  return failure ? raiseExecutionError(failure)
                 : PyLong_FromVoidPtr(request.tape);
}

// NOLINTNEXTLINE(readability-identifier-naming): Python fixes the name.
PyMODINIT_FUNC PyInit__core() {
  static PyMethodDef methods[] = {
      {"call",
       reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
       METH_FASTCALL, "Calls an entry point of a compiled kernel."},
      {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT,  "enzyme_mlir._core",
                               /*m_doc=*/nullptr,
                               /*m_size=*/0,           methods,
                               /*m_slots=*/nullptr,
                               /*m_traverse=*/nullptr,
                               /*m_clear=*/nullptr,
                               /*m_free=*/nullptr};
  return PyModuleDef_Init(&module);
}
