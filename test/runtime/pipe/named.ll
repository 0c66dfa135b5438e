; What a SYCL compiler makes of two host pipes, "in" and "out", and a kernel that doubles one packet.
target triple = "spir64-unknown-unknown"

%storage = type { i32, i32, i32 } ; size, alignment, capacity
%opencl.pipe_ro_t = type opaque
%opencl.pipe_wo_t = type opaque

@in = addrspace(1) constant %storage { i32 4, i32 4, i32 4 }, align 4, !spirv.Decorations !0
@out = addrspace(1) constant %storage { i32 4, i32 4, i32 4 }, align 4, !spirv.Decorations !2

declare spir_func %opencl.pipe_ro_t addrspace(1)* @_Z38__spirv_CreatePipeFromPipeStorage_readIiE8ocl_pipePK19ConstantPipeStorage(%storage addrspace(4)*)
declare spir_func %opencl.pipe_wo_t addrspace(1)* @_Z39__spirv_CreatePipeFromPipeStorage_writeIiE8ocl_pipePK19ConstantPipeStorage(%storage addrspace(4)*)
declare spir_func void @_Z29__spirv_ReadPipeBlockingINTELIiEv8ocl_pipePT_ii(%opencl.pipe_ro_t addrspace(1)*, i32 addrspace(4)*, i32, i32)
declare spir_func void @_Z30__spirv_WritePipeBlockingINTELIiEv8ocl_pipePKT_ii(%opencl.pipe_wo_t addrspace(1)*, i32 addrspace(4)*, i32, i32)

define spir_kernel void @twice() {
  %slot = alloca i32
  %any = addrspacecast i32* %slot to i32 addrspace(4)*
  %from = call spir_func %opencl.pipe_ro_t addrspace(1)* @_Z38__spirv_CreatePipeFromPipeStorage_readIiE8ocl_pipePK19ConstantPipeStorage(%storage addrspace(4)* addrspacecast (%storage addrspace(1)* @in to %storage addrspace(4)*))
  call spir_func void @_Z29__spirv_ReadPipeBlockingINTELIiEv8ocl_pipePT_ii(%opencl.pipe_ro_t addrspace(1)* %from, i32 addrspace(4)* %any, i32 4, i32 4)
  %value = load i32, i32* %slot
  %doubled = shl i32 %value, 1
  store i32 %doubled, i32* %slot
  %to = call spir_func %opencl.pipe_wo_t addrspace(1)* @_Z39__spirv_CreatePipeFromPipeStorage_writeIiE8ocl_pipePK19ConstantPipeStorage(%storage addrspace(4)* addrspacecast (%storage addrspace(1)* @out to %storage addrspace(4)*))
  call spir_func void @_Z30__spirv_WritePipeBlockingINTELIiEv8ocl_pipePKT_ii(%opencl.pipe_wo_t addrspace(1)* %to, i32 addrspace(4)* %any, i32 4, i32 4)
  ret void
}

; 6147 is HostAccessINTEL, which gives the host a name for the pipe.
!spirv.Source = !{!4}
!0 = !{!1}
!1 = !{i32 6147, i32 2, !"in"}
!2 = !{!3}
!3 = !{i32 6147, i32 2, !"out"}
!4 = !{i32 4, i32 100000}
