; What every compiled kernel is linked with. %state points to the newest allocation, then the
; class of a pending error or null, then its message.

declare ptr @PyMem_RawMalloc(i64)
declare void @PyMem_RawFree(ptr)
declare void @PyErr_SetString(ptr, ptr)
declare ptr @PyCFunction_NewEx(ptr, ptr, ptr)

; A block starts with the address of the one before it. Returns null if memory is short.
define internal ptr @allocate(ptr %state, i64 %size) noinline {
  %total = add i64 %size, 16
  %block = call ptr @PyMem_RawMalloc(i64 %total)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %none, label %link
link:
  %previous = load ptr, ptr %state
  store ptr %previous, ptr %block
  store ptr %block, ptr %state
  %entries = getelementptr i8, ptr %block, i64 16
  ret ptr %entries
none:
  ret ptr null
}

; Free the blocks that are newer than %mark.
define internal void @release(ptr %state, ptr %mark) noinline {
  br label %test
test:
  %block = load ptr, ptr %state
  %is_done = icmp eq ptr %block, %mark
  br i1 %is_done, label %done, label %free
free:
  %previous = load ptr, ptr %block
  store ptr %previous, ptr %state
  call void @PyMem_RawFree(ptr %block)
  br label %test
done:
  ret void
}

define internal void @raise(ptr %state, ptr %error, ptr %message) cold noinline {
  %error_at = getelementptr ptr, ptr %state, i64 1
  %message_at = getelementptr ptr, ptr %state, i64 2
  store ptr %error, ptr %error_at
  store ptr %message, ptr %message_at
  ret void
}

define internal i1 @is_fine(ptr %state) alwaysinline {
  %error_at = getelementptr ptr, ptr %state, i64 1
  %error = load ptr, ptr %error_at
  %is_fine = icmp eq ptr %error, null
  ret i1 %is_fine
}

; Hand the pending error to Python. This needs the GIL.
define internal void @report(ptr %state) cold {
  %error_at = getelementptr ptr, ptr %state, i64 1
  %message_at = getelementptr ptr, ptr %state, i64 2
  %error = load ptr, ptr %error_at
  %message = load ptr, ptr %message_at
  call void @PyErr_SetString(ptr %error, ptr %message)
  ret void
}

; A PyMethodDef with the flag METH_O, and a built-in function made from it.
@name = private constant [7 x i8] c"kernel\00"
@method = internal global {ptr, ptr, i32, ptr} {ptr @name, ptr @gateway, i32 8, ptr null}

define ptr @make_function() {
  %function = call ptr @PyCFunction_NewEx(ptr @method, ptr null, ptr null)
  ret ptr %function
}
