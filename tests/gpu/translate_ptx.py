"""Translates the CUDA plug-in's PTX to C++ for ptx_runner.cc. What it does not know is an error."""

import re

INTEGER = r"[bsu](?:8|16|32|64)"
FLOAT = r"f(?:32|64)"
ANY = rf"(?:{INTEGER}|{FLOAT}|pred)"
SPECIAL = {"%tid.x": "thread.tid", "%ctaid.x": "thread.ctaid"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNORDERED = "__builtin_isunordered({0}, {1})"

# Instructions whose operands all have the type that ends their name.
EXPRESSIONS = {
    rf"mov\.{ANY}|cvta\.(to\.)?(global|local|param)\.u64": "{0}",
    r"cvta\.shared\.u64": "thread.shared + {0}",
    r"cvta\.to\.shared\.u64": "{0} - thread.shared",
    r"mul\.hi\.s(32|64)": "__int128({0}) * {1} >> (8 * sizeof({0}))",
    r"mul\.hi\.u(32|64)": "__uint128_t({0}) * {1} >> (8 * sizeof({0}))",
    r"abs\.s(16|32|64)": "{0} < 0 ? -{0} : {0}",
    r"clz\.b(32|64)": "std::countl_zero({0})",
    r"shf\.l\.wrap\.b32": "(u64({1}) << 32 | {0}) << ({2} & 31) >> 32",
    r"bfi\.b64": "({1} & ~(((u64(1) << {3}) - 1) << {2})) | ({0} & ((u64(1) << {3}) - 1)) << {2}",
    rf"copysign\.{FLOAT}": "std::copysign({1}, {0})",
    rf"add\.{INTEGER}": "{0} + {1}",
    rf"sub\.{INTEGER}": "{0} - {1}",
    rf"mul\.lo\.{INTEGER}": "{0} * {1}",
    rf"mad\.lo\.{INTEGER}": "{0} * {1} + {2}",
    rf"div\.{INTEGER}": "{0} / {1}",
    rf"rem\.{INTEGER}": "{0} % {1}",
    rf"min\.{INTEGER}": "{0} < {1} ? {0} : {1}",
    rf"max\.{INTEGER}": "{0} > {1} ? {0} : {1}",
    rf"neg\.{ANY}": "-{0}",
    rf"and\.{ANY}": "{0} & {1}",
    rf"or\.{ANY}": "{0} | {1}",
    rf"xor\.{ANY}": "{0} ^ {1}",
    rf"not\.{INTEGER}": "~{0}",
    r"not\.pred": "!{0}",
    rf"popc\.{INTEGER}": "__builtin_popcountll({0})",
    rf"add\.rn\.{FLOAT}": "rounded({0} + {1})",
    rf"sub\.rn\.{FLOAT}": "rounded({0} - {1})",
    rf"mul\.rn\.{FLOAT}": "rounded({0} * {1})",
    rf"div\.rn\.{FLOAT}": "rounded({0} / {1})",
    rf"rcp\.rn\.{FLOAT}": "rounded(1 / {0})",
    rf"fma\.rn\.{FLOAT}": "rounded(std::fma({0}, {1}, {2}))",
    rf"sqrt\.rn\.{FLOAT}": "rounded(std::sqrt({0}))",
    rf"abs\.{FLOAT}": "std::fabs({0})",
    rf"min\.{FLOAT}": "rounded(least({0}, {1}))",
    rf"max\.{FLOAT}": "rounded(-least(-{0}, -{1}))",
}


def is_float(kind):
    return kind.startswith("f")


def cpp_type(kind):
    return kind.replace("b", "u")


def variable(register):
    return register.replace("%", "reg_")  # Or else %f32 would hide a type.


def cast(value, source, target):
    """A register's bits as another type."""
    if is_float(source) == is_float(target):
        return f"{target}({value})"
    return f"__builtin_bit_cast({target}, {value})"


class Body:
    """The statements of one function."""

    def __init__(self):
        self.registers = {}

    def read(self, operand, kind):
        if operand in self.registers:
            return cast(variable(operand), self.registers[operand], kind)
        if operand in SPECIAL:
            return f"{kind}({SPECIAL[operand]})"
        if re.fullmatch(r"0[fd][0-9A-F]+", operand):
            return f"__builtin_bit_cast({kind}, u{kind[1:]}(0x{operand[2:]}))"
        if re.fullmatch(r"-?\d+", operand) and not is_float(kind):
            return f"{kind}({int(operand) % 2**64}U)"
        if operand.endswith("shared_memoryE"):
            return f"{kind}(0)"
        if re.fullmatch(r"__local_depot\d+|\w*(param|retval)_?\d+", operand):
            return f"u64({operand})"
        raise ValueError(f"unknown operand {operand}")

    def write(self, register, value, kind):
        value = cast(f"{kind}({value})", kind, self.registers[register])
        return f"{variable(register)} = {value};"

    def access(self, name, operands, kind):
        is_load = name.startswith("ld")
        address, registers = reversed(operands) if is_load else operands
        registers = re.findall(r"[^{}, ]+", registers)
        base, _, offset = address.strip("[]").partition("+")
        address = f"{self.read(base, 'u64')} + {offset or 0}"
        if ".shared." in name:
            address = f"thread.shared + u32({address})"
        code = f"auto* at = ({kind}*)({address});"
        if len(registers) > 1:  # A GPU faults on a misaligned vector.
            code += f"if (u64(at) % ({len(registers)} * sizeof *at)) __builtin_trap();"
        for i, register in enumerate(registers):
            if is_load:
                code += self.write(register, f"at[{i}]", kind)
            else:
                code += f"at[{i}] = {self.read(register, kind)};"
        return f"{{ {code} }}"

    def repack(self, to, source, kind):
        """Splits a register into its halves, or joins them."""
        width = int(kind[1:]) // 2
        half = f"u{width}"
        if source.startswith("{"):
            low, high = (self.read(each, half) for each in source.strip("{}").split(", "))
            return self.write(to, f"{kind}({high}) << {width} | {low}", kind)
        low, high = to.strip("{}").split(", ")
        whole = self.read(source, kind)
        return self.write(low, whole, half) + self.write(high, f"{whole} >> {width}", half)

    def value(self, name, sources, kind):
        """What an instruction computes, and its type."""

        def match(pattern):
            return re.fullmatch(pattern, name)

        a = self.read(sources[0], kind)
        if match(rf"selp\.{ANY}"):
            return f"{self.read(sources[2], 'pred')} ? {a} : {self.read(sources[1], kind)}", kind
        if match(rf"sh[lr]\.{INTEGER}"):
            by, width = self.read(sources[1], "u32"), int(kind[1:])
            beyond = f"{a} >> {width - 1}" if kind.startswith("s") else "0"
            return f"{by} < {width} ? {a} {'<<' if 'shl' in name else '>>'} {by} : {beyond}", kind
        if match(rf"cvt\.({INTEGER}\.{INTEGER}|f64\.f32|rn\.{FLOAT}\.{INTEGER}|rn\.f32\.f64)"):
            return a, name.split(".")[-2]
        if found := match(rf"cvt\.rzi\.([su]32|[su]64)\.{FLOAT}"):
            return f"truncated<{found[1]}>({a})", found[1]
        values = [self.read(source, kind) for source in sources]
        if match(r"mul\.wide\.[su](16|32)"):
            wide = f"{kind[0]}{2 * int(kind[1:])}"
            return f"{wide}({a}) * {wide}({values[1]})", wide
        if found := match(rf"setp\.(nan|num)\.{FLOAT}"):
            return ("" if found[1] == "nan" else "!") + UNORDERED.format(*values), "pred"
        if found := match(rf"setp\.({'|'.join(RELATIONS)})(u?)\.{ANY}"):
            test = f"{a} {RELATIONS[found[1]]} {values[1]}"
            if is_float(kind):
                unordered = UNORDERED.format(*values)
                test = f"{unordered} | ({test})" if found[2] else f"!{unordered} & ({test})"
            return test, "pred"
        for pattern, expression in EXPRESSIONS.items():
            if match(pattern):
                return expression.format(*values), kind
        raise ValueError(f"unknown instruction {name}")

    def instruction(self, text, place):
        if found := re.fullmatch(r"@(!?)(%\w+) (.*)", text):
            return f"if ({found[1]}{variable(found[2])}) {{ {self.instruction(found[3], place)} }}"
        if found := re.fullmatch(r"call(?:\.uni)? (?:\((\w+)\), )?(\w+), \((.*)\)", text):
            return f"{found[2]}({found[1] or 'nullptr'}, {found[3]});"
        if found := re.fullmatch(r"cp\.async\.ca\S* \[(\S+)\], \[(\S+)\], (\d+)", text):
            to, source = self.read(found[1], "u32"), self.read(found[2], "u64")
            return f"start_copy({to}, {source}, {found[3]});"
        if found := re.fullmatch(r"cp\.async\.wait_group (\d+)", text):
            return f"await_copies({found[1]});"
        if text.startswith("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "):
            registers = list(map(variable, re.findall(r"%\w+", text)))
            code = f"f64 own[] = {{{', '.join(registers[7:])}}};"
            code += f"multiply_add({place}, own, {', '.join(registers[4:7])});"
            code += "".join(f"{name} = own[{i}];" for i, name in enumerate(registers[:4]))
            return f"{{ {code} }}"
        if found := re.fullmatch(r"bra(?:\.uni)? \$(\w+)", text):
            return f"goto {found[1]};"
        plain = {
            "ret": "return;",
            "trap": "__builtin_trap();",
            "bar.sync 0": f"barrier({place});",
            "cp.async.commit_group": "commit_copies();",
            "griddepcontrol.wait": "",  # Launches do not overlap here.
            "griddepcontrol.launch_dependents": "",
        }
        if text in plain:
            return plain[text]
        name, _, rest = text.partition(" ")
        operands = re.findall(r"\{.*?\}|[^, ]+", rest)
        kind = cpp_type(name.split(".")[-1])
        if re.fullmatch(rf"(ld|st)(\.(global|local|shared|param))?(\.v[24])?\.{ANY}", name):
            return self.access(name, operands, kind)
        if name.startswith("mov.b") and "{" in rest:
            return self.repack(*operands, kind)
        if len(operands) < 2 or not re.fullmatch(ANY, kind):
            raise ValueError(f"unknown instruction {name}")
        return self.write(operands[0], *self.value(name, operands[1:], kind))

    def statement(self, text, place):
        if text in ("{", "}"):
            return text
        if text.endswith(":"):
            return f"{text[1:]};"
        text = " ".join(text.removesuffix(";").split())
        if found := re.fullmatch(rf"\.reg \.({ANY}) (%\w+)(?:<(\d+)>)?", text):
            kind, stem, count = found.groups()
            names = [f"{stem}{i}" for i in range(int(count))] if count else [stem]
            self.registers |= dict.fromkeys(names, cpp_type(kind))
            return f"{cpp_type(kind)} {', '.join(f'{variable(name)} = 0' for name in names)};"
        if found := re.fullmatch(r"\.(?:local|param) .* (\w+)(?:\[(\d+)\])?", text):
            return f"alignas(16) char {found[1]}[{found[2] or 8}];"
        if text.startswith(".pragma ") or text == ".reg .b32 temp_param_reg":
            return ""
        return self.instruction(text, place)


def translate(ptx):
    ptx = re.sub(
        r"//.*|\.(maxntid|minnctapersm) .*|\.extern \.shared .*shared_memoryE\[\];", "", ptx
    )
    _, before, *functions = re.split(
        r"\.address_size 64|^\.(?=entry|func)", ptx, flags=re.MULTILINE
    )
    if before.strip():
        raise ValueError(f"unknown directive {before.split()[0]}")
    lines, entries = ['#include "ptx_runner.h"', "namespace ptx {"], []
    for function in functions:
        head = r"(entry|func) (?:\(.*?\) )?(\w+)\s*\((.*?)\)\s*(;|\{.*\})\s*"
        kind, name, parameters, text = re.fullmatch(head, function, re.DOTALL).groups()
        first = [] if kind == "entry" else ["void* func_retval0"]
        rest = [f"const void* {each}" for each in re.findall(r"\w+_param_\d+", parameters)]
        lines.append(f"static void {name}({', '.join([*first, *rest])})")
        if text == ";":
            lines.append(text)
            continue
        body = Body()
        for place, statement in enumerate(re.findall(r"[{}]|\$\w+:|\S[^;]*;", text)):
            lines.append(body.statement(statement, place))
        if kind == "entry":
            kernel = re.search(r"KernelE(\d+)E", name)[1]
            entries.append(f"case {kernel}: return {name};")
    lines += [
        "Entry entry_of(int kernel) {",
        "switch (kernel) {",
        *entries,
        "}",
        "return nullptr;",
        "}",
    ]
    return "\n".join([*lines, "}", ""])
