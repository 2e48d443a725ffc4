// Building, compiling and linking; logs, options, binaries, and what kernels say of themselves.
#include <unistd.h>

#include "host.h"

static void run(cl_program program, const int *wanted, int count) {
  cl_kernel kernel = kernel_of(program, "k");
  cl_mem out = counting(count);
  SET(kernel, 0, out);
  OK(clEnqueueTask(queue, kernel, ALONE));
  for (int i = 0; i < count; i++) SAME(element(out, i), wanted[i]);
  OK(clReleaseKernel(kernel));
}

static cl_program reloaded(cl_program program, int damage) {
  size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  unsigned char *bytes = malloc(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
  bytes[size / 2] ^= damage;
  return clCreateProgramWithBinary(context, 1, &device, &size, (void *)&bytes, NULL, &code);
}

static void write_header(const char *text) {
  FILE *file = fopen("a folder/größe.h", "w");
  fputs(text, file);
  fclose(file);
}

static void options_and_binaries(void) {
  const char *source = "\xef\xbb\xbf#include \"größe.h\"\r\n"
                       "kernel void k(global int *out) {\r\n"
                       "  out[0] = SIZE; out[1] = SUM; out[2] = LETTER; out[3] = sizeof(WORD);\r\n"
                       "  out[4] = sizeof(0.1); out[5] = __OPENCL_VERSION__;\r\n"
                       "}";
  const char *options = "-I \"a folder\" -D SUM=\"1 + 2\"\n-DLETTER='a' -DWORD=\\\"four\\\" -g -w";
  write_header("#define SIZE 7");
  cl_program program = built(source, options);
  // What was built stays as it is, and the next build sees the change.
  write_header("#define SIZE 8");
  cl_program copy = MADE(reloaded(program, 0));
  OK(clBuildProgram(copy, 0, NULL, NULL, NULL, NULL));
  run(copy, (int[]){7, 3, 'a', 5, 4, 300}, 6);
  REFUSED(reloaded(program, 1), CL_INVALID_BINARY);
  cl_kernel kernel = kernel_of(program, "k");
  SAME(clBuildProgram(program, 0, NULL, options, NULL, NULL), CL_INVALID_OPERATION);
  OK(clReleaseKernel(kernel));
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  run(program, (int[]){8}, 1);
  SAME(clBuildProgram(program, 0, NULL, "--no-cache", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
  SAME(clBuildProgram(program, 0, NULL, "-D", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
}

// The same source and options mean another header in another folder.
static void working_folder(void) {
  const char *source = "#include <here.h>\nkernel void k(global int *out) { *out = HERE; }";
  for (int depth = 0; depth < 2; depth++) {
    FILE *file = fopen("here.h", "w");
    fprintf(file, "#define HERE %d", 5 + depth);
    fclose(file);
    run(built(source, "-O3 -cl-no-signed-zeroes"), (int[]){5 + depth}, 1);
    SAME(chdir(depth == 0 ? "a folder" : ".."), 0);
  }
}

static void fails(const char *source, const char *message) {
  cl_program program = from_source(source);
  SAME(clBuildProgram(program, 0, NULL, "-Werror", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  SAME(INFO(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
  HAS(log_of(program), message);
  REFUSED(clCreateKernel(program, "k", &code), CL_INVALID_PROGRAM_EXECUTABLE);
}

static void logs(void) {
  fails("kernel void k(global int *x) {\n  *x = y;\n}", "<source>:2:8: error: use of undeclared");
  fails("kernel void k(global double *x) { *x *= 3; }", "`double` is not supported");
  fails("int f(int); kernel void k(global int *x) { *x = f(1); }", "`f` is declared");
  fails("#pragma OPENCL EXTENSION made_up : enable", "error: OpenCL extension 'made_up'");
  cl_program none = built("#ifdef cl_khr_fp64\nkernel void k(global double *x) {}\n#endif", NULL);
  SAME(INFO(size_t, clGetProgramInfo, none, CL_PROGRAM_NUM_KERNELS), 0);

  // A kernel beyond a limit leaves the others usable.
  cl_program program = built("typedef struct { int x[1025]; } Large; kernel void large(Large l) {}\n"
                             "typedef float4 Point;\n"
                             "kernel __attribute__((work_group_size_hint(2, 3, 4), vec_type_hint(uint4)))\n"
                             "void k(global const Point *restrict in, constant uint *table, int n) {\n"
                             "  local int tile[24]; tile[n] = 1; barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "  ((global int *)in)[0] = tile[*table];\n"
                             "}", "-cl-kernel-arg-info");
  HAS(log_of(program), "`large` cannot be launched");
  SAME(strcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "large;k"), 0);
  cl_kernel large = kernel_of(program, "large"), k = kernel_of(program, "k");
  int values[1025] = {0};
  SET(large, 0, values);
  SAME(launch(large, 1, 0), CL_OUT_OF_RESOURCES);
  REFUSED(clCreateKernel(program, "other", &code), CL_INVALID_KERNEL_NAME);
  HAS(TEXT(clGetKernelInfo, k, CL_KERNEL_ATTRIBUTES), "work_group_size_hint(2,3,4) vec_type_hint(uint4)");
  cl_program hinted = built("kernel __attribute__((vec_type_hint(char))) void a() {}\n"
                            "kernel __attribute__((vec_type_hint(float3))) void b() {}", NULL);
  HAS(TEXT(clGetKernelInfo, kernel_of(hinted, "a"), CL_KERNEL_ATTRIBUTES), "vec_type_hint(char)");
  HAS(TEXT(clGetKernelInfo, kernel_of(hinted, "b"), CL_KERNEL_ATTRIBUTES), "vec_type_hint(float3)");
  SAME(INFO(cl_ulong, clGetKernelWorkGroupInfo, k, NULL, CL_KERNEL_LOCAL_MEM_SIZE), 96);
  SAME(strcmp(TEXT(clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_NAME), "Point*"), 0);
  SAME(strcmp(TEXT(clGetKernelArgInfo, k, 1, CL_KERNEL_ARG_NAME), "table"), 0);
  SAME(INFO(cl_bitfield, clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
       CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
  SAME(INFO(cl_uint, clGetKernelArgInfo, k, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
       CL_KERNEL_ARG_ADDRESS_CONSTANT);
}

// The same code keeps denormals in one program and flushes them in another.
static void denormals(void) {
  const char *source = "kernel void k(global float *x) { x[0] = x[3] + x[4]; }";
  cl_kernel keeps = kernel_of(built(source, NULL), "k");
  cl_kernel flushes = kernel_of(built(source, "-cl-denorms-are-zero"), "k");
  cl_mem bits = counting(5);
  SET(keeps, 0, bits), SET(flushes, 0, bits);
  for (int turn = 0; turn < 3; turn++) {
    OK(launch(turn == 1 ? flushes : keeps, 1, 0));
    SAME(element(bits, 0), turn == 1 ? 0 : 7);
  }
}

static cl_program compiled(const char *source) {
  cl_program program = from_source(source);
  cl_program header = from_source("inline int twice(int x) { return 2 * x; }\n"
                                  "typedef struct { int a, b; } Pair; int sum(Pair);\n"
                                  "extern constant int table[3];");
  OK(clCompileProgram(program, 0, NULL, NULL, 1, &header, (const char *[]){"../lib/pair.h"}, NULL, NULL));
  return program;
}

static cl_program link_all(const char *options, int count, const cl_program *inputs) {
  return clLinkProgram(context, 0, NULL, options, count, inputs, NULL, NULL, &code);
}

// The units have static functions, tables and types of the same names.
static void linking(void) {
  cl_program library = compiled(
      "#include \"../lib/pair.h\"\n"
      "constant int table[3] = {10, 20, 30};\n"
      "static constant char text[] = \"!0 @own\"; struct Own { char c; long x; };\n"
      "static int größe(void) { struct Own own = {1, 2}; return own.x + text[3]; }\n"
      "int sum(Pair pair) { return twice(pair.a) + pair.b + größe(); }");
  cl_program user = compiled(
      "#include \"../lib/pair.h\"\n"
      "static constant char text[] = \"abcd\"; struct Own { int x; };\n"
      "static int größe(void) { struct Own own = {4}; return own.x + text[3]; }\n"
      "kernel void k(global int *out) {\n"
      "  out[0] = sum((Pair){twice(1), table[out[2]]}); out[1] = größe();\n"
      "}");
  cl_program archive = MADE(reloaded(MADE(link_all("-create-library", 1, &library)), 0));
  SAME(INFO(cl_uint, clGetProgramBuildInfo, archive, device, CL_PROGRAM_BINARY_TYPE),
       CL_PROGRAM_BINARY_TYPE_LIBRARY);
  cl_program whole = MADE(link_all(NULL, 2, (cl_program[]){archive, user}));
  run(whole, (int[]){4 + 30 + 2 + '@', 4 + 'd', 2}, 3);
  HAS(log_of(link_all(NULL, 1, &user)), "is declared");
  SAME(code, CL_LINK_PROGRAM_FAILURE);
  HAS(log_of(link_all(NULL, 3, (cl_program[]){user, library, archive})), "is defined twice");
  REFUSED(link_all(NULL, 1, &whole), CL_INVALID_OPERATION);
  REFUSED(link_all("-DX", 1, &user), CL_INVALID_LINKER_OPTIONS);
}

int main(void) {
  start();
  options_and_binaries();
  working_folder();
  logs();
  denormals();
  linking();
}
