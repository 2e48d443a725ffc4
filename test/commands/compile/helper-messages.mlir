// A message about a helper is shown once, however many kernels and partitions use the helper.

// RUN: mtlc compile %s -o %t.mtl1 --partition kernel 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's/^ *\/\/ BROKEN//' %s | exits 1 mtlc compile - -o %t.mtl1 --partition kernel 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR --implicit-check-not=error:

gpu.module @kernels {
  func.func @helper(%a: i1, %b: i1) {
    // CHECK: helper-messages.mlir:[[@LINE+1]]:5: warning: only mtlc's runtime reports
    cf.assert %a, "a"
    // CHECK: helper-messages.mlir:[[@LINE+1]]:5: warning: only mtlc's runtime reports
    cf.assert %b, "b"
    // ERROR: <stdin>:[[@LINE+1]]:{{[0-9]+}}: error: this call to `helper` is recursive
    // BROKEN func.call @helper(%a, %b) : (i1, i1) -> ()
    return
  }

  gpu.func @one(%a: i1, %b: i1) kernel {
    func.call @helper(%a, %b) : (i1, i1) -> ()
    gpu.return
  }

  gpu.func @two(%a: i1, %b: i1) kernel {
    func.call @helper(%b, %a) : (i1, i1) -> ()
    func.call @helper(%a, %b) : (i1, i1) -> ()
    gpu.return
  }
}
