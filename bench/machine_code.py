"""Report what each CUDA kernel costs in its machine code. It needs no GPU.

    machine_code.py build/engine/backends/libpmc_cuda.a --architecture sm_90a

cuobjdump and nvdisasm must be on the PATH. Exits 1 if a kernel spills, waits between two HGMMA of a step, or reads
global memory before it has waited for its predecessors.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass

THREADS, REGISTERS_AN_SM, THREADS_AN_SM = 256, 65536, 2048
MULTIPLIES = ("HMMA", "HGMMA")


@dataclass(frozen=True)
class Instruction:
    address: int
    opcode: str
    operands: str


Code = list[Instruction]


def dump(option: str, options: argparse.Namespace) -> str:
    command = ["cuobjdump", option, "--gpu-architecture", options.architecture, options.file]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def kernels(listing: str) -> dict[str, Code]:
    line = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?U?P\w+\s+)?([A-Z][\w.]*)([^;]*);")
    found = {}
    for part in listing.split("Function : ")[1:]:
        found[part.split()[0]] = [Instruction(int(at, 16), opcode, rest) for at, opcode, rest in line.findall(part)]
    return found


def count(code: Code, opcodes: str | tuple[str, ...]) -> int:
    return sum(instruction.opcode.startswith(opcodes) for instruction in code)


def innermost_loops(code: Code, opcodes: str | tuple[str, ...]) -> list[Code]:
    """Those that hold one of the opcodes. A loop ends in a branch backwards."""
    spans = []
    for branch in code:
        target = re.search(r"0x([0-9a-f]+)\s*$", branch.operands)
        if branch.opcode.startswith("BRA") and target and int(target[1], 16) < branch.address:
            body = [other for other in code if int(target[1], 16) <= other.address <= branch.address]
            if count(body, opcodes):
                spans.append(body)
    return [a for a in spans if not any(b is not a and b[0] in a and b[-1] in a for b in spans)]


def serialises(step: Code) -> bool:
    places = [index for index, instruction in enumerate(step) if instruction.opcode.startswith("HGMMA")]
    return bool(places) and count(step[places[0] : places[-1]], "WARPGROUP.DEPBAR") > 0


def reads_early(code: Code) -> bool:
    """Whether ptxas has moved a global load ahead of the wait for the kernel's predecessors."""
    waits = [index for index, instruction in enumerate(code) if instruction.opcode == "ACQBULK"]
    return bool(waits) and count(code[: waits[0]], ("LDG", "LD.")) > 0


def readable(names: list[str]) -> list[str]:
    full = subprocess.run(["c++filt", *names], check=True, capture_output=True, text=True).stdout.splitlines()
    return [re.sub(r"^void |\(anonymous namespace\)::|pmc::kernels::(cuda::)?|__nv_|\([^()]*\)$", "", n) for n in full]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", help="a library, a program or a cubin")
    parser.add_argument("--architecture", default="sm_90a")
    options = parser.parse_args()
    registers = {name: int(n) for name, n in re.findall(r"Function (\S+):\s+REG:(\d+)", dump("-res-usage", options))}
    found = kernels(dump("-sass", options))
    if not found:
        sys.exit(f"{options.file} has no machine code for {options.architecture}")
    print(f"{'kernel':56}{'registers':>10}{'blocks/SM':>10}{'KiB':>5}  instructions a step, in each main loop")
    sound = True
    for title, (name, code) in sorted(zip(readable(list(found)), found.items()), key=lambda row: row[0]):
        # Registers are handed out eight at a time. Shared memory may allow fewer blocks.
        blocks = min(REGISTERS_AN_SM // (THREADS * 8 * -(-registers[name] // 8)), THREADS_AN_SM // THREADS)
        steps = innermost_loops(code, MULTIPLIES)
        tests = {
            "SPILLS": count(code, ("STL", "LDL")) > 0,
            "SERIALISES": any(map(serialises, steps)),
            "READS EARLY": reads_early(code),
        }
        faults = [fault for fault, present in tests.items() if present]
        sound &= not faults
        print(f"{title:56}{registers[name]:10}{blocks:10}{len(code) * 16 // 1024:5} ", *map(len, steps), *faults)
    return not sound


if __name__ == "__main__":
    sys.exit(main())
