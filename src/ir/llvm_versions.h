/* LLVM's C API, with stand-ins for what version 22 has and version 19 lacks. */
#ifndef STILLPOINT_IR_LLVM_VERSIONS_H
#define STILLPOINT_IR_LLVM_VERSIONS_H

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <stdbool.h>

#if LLVM_VERSION_MAJOR >= 22

enum { RUNS_PASSES_ON_ONE_FUNCTION = true, HAS_NARROW_POINTERS_ON_AARCH64 = true };

static inline bool parse_and_free(LLVMContextRef context, LLVMMemoryBufferRef buffer,
                                  LLVMModuleRef *ir, char **message) {
  bool failed = LLVMParseIRInContext2(context, buffer, ir, message);
  LLVMDisposeMemoryBuffer(buffer);
  return failed;
}

/* Whether `LLVMGetRawDataValues` can read the constant. */
static inline bool has_raw_data(LLVMValueRef constant) {
  return LLVMIsAConstantDataArray(constant);
}

#else

enum { RUNS_PASSES_ON_ONE_FUNCTION = false, HAS_NARROW_POINTERS_ON_AARCH64 = false };
#define LLVMRunPassesOnFunction(function, ...)                                                     \
  LLVMRunPasses(LLVMGetGlobalParent(function), __VA_ARGS__)

#define parse_and_free LLVMParseIRInContext

static inline bool has_raw_data(LLVMValueRef constant) {
  return LLVMIsAConstantDataArray(constant) && LLVMIsConstantString(constant);
}
#define LLVMGetRawDataValues LLVMGetAsString

/* No instruction has these, which keep their numbers from version 22. */
#define LLVMPtrToAddr ((LLVMOpcode)69)
#define LLVMAtomicRMWBinOpUSubCond ((LLVMAtomicRMWBinOp)17)
#define LLVMAtomicRMWBinOpUSubSat ((LLVMAtomicRMWBinOp)18)
#define LLVMAtomicRMWBinOpFMaximum ((LLVMAtomicRMWBinOp)19)
#define LLVMAtomicRMWBinOpFMinimum ((LLVMAtomicRMWBinOp)20)

static inline LLVMValueRef LLVMGetSwitchCaseValue(LLVMValueRef instruction, unsigned successor) {
  return LLVMGetOperand(instruction, 2 * successor);
}

static inline bool LLVMIsAtomic(LLVMValueRef access) {
  if (LLVMIsALoadInst(access) || LLVMIsAStoreInst(access))
    return LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
  return LLVMIsAAtomicRMWInst(access) || LLVMIsAAtomicCmpXchgInst(access) ||
         LLVMIsAFenceInst(access);
}

/* Debug records cannot be read, so no instruction seems to have any. */
typedef enum {
  LLVMDbgRecordLabel,
  LLVMDbgRecordDeclare,
  LLVMDbgRecordValue,
  LLVMDbgRecordAssign
} LLVMDbgRecordKind;
#define NO_RECORD(type, from) ((void)(from), (type)0)
#define LLVMGetFirstDbgRecord(instruction) NO_RECORD(LLVMDbgRecordRef, instruction)
#define LLVMGetNextDbgRecord(record) NO_RECORD(LLVMDbgRecordRef, record)
#define LLVMDbgRecordGetKind(record) NO_RECORD(LLVMDbgRecordKind, record)
#define LLVMDbgRecordGetDebugLoc(record) NO_RECORD(LLVMMetadataRef, record)
#define LLVMDbgVariableRecordGetVariable(record) NO_RECORD(LLVMMetadataRef, record)
#define LLVMDbgVariableRecordGetExpression(record) NO_RECORD(LLVMMetadataRef, record)
#define LLVMDbgVariableRecordGetValue(record, index) NO_RECORD(LLVMValueRef, record)

#endif

#endif
