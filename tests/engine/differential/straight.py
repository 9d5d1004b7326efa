"""Random straight-line code. Each method of a *_KINDS list returns one statement as text.

A statement may read any flag and leaves none undefined, except for AF after a logical operation,
which each processor sets in a fixed way. It leaves no address in a register or in the arena.
"""

LEGACY = [("rax", "eax", "ax", "al"), ("rcx", "ecx", "cx", "cl"), ("rdx", "edx", "dx", "dl"),
          ("rbx", "ebx", "bx", "bl"), ("rbp", "ebp", "bp", "bpl"), ("rsi", "esi", "si", "sil"),
          ("rdi", "edi", "di", "dil")]
NAMES = {f"%{row[0]}": dict(zip("qlwb", (f"%{name}" for name in row)))
         for row in LEGACY + [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)]}
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
ARENA_SIZE = 512

SCALAR_KINDS = ["arithmetic", "memory", "shift", "flag_use", "implicit", "string", "stack",
                "system", "x87", "bit_manipulation"]
VECTOR_KINDS = ["sse", "avx", "avx512", "all_vectors"]


class Straight:
    def __init__(self, chance, layout, vector_bits, uses_gs):
        self.chance, self.pick = chance, chance.choice
        self.layout, self.vector_bits, self.uses_gs = layout, vector_bits, uses_gs

    def registers(self, count):
        """Distinct ones. The translator is likeliest to borrow those that are favoured here."""
        return self.chance.sample(self.pick([list(NAMES), ["%rax", "%rcx", "%rdx", "%r11"]]), count)

    def register(self, size="q"):
        return NAMES[self.registers(1)[0]][size]

    def immediate(self, size="q"):
        bits = self.pick([2, 7, {"b": 7, "w": 15}.get(size, 31)])
        return f"${self.chance.randrange(-1 << bits, 1 << bits)}"

    def condition(self):
        return self.pick(CONDITIONS)

    def offset(self, alignment=8):
        return self.chance.randrange(0, ARENA_SIZE - 64, alignment)

    def place(self, alignment=8):
        """A memory operand that needs no register."""
        offset = self.offset(alignment)
        forms = [f"arena+{offset}(%rip)"] * 4 + [f"%fs:{offset}"]
        forms += [f"%gs:{offset}"] * self.uses_gs + [f"arena+{offset}"] * (self.layout == "low")
        return self.pick(forms)

    def scrub(self, *registers):
        """Overwrites registers that hold an address, and keeps the flags."""
        return "; ".join(f"mov arena+{self.offset()}(%rip), {name}" for name in registers)

    def define_flags(self):
        return f"{self.pick(['add', 'sub', 'cmp'])} {self.register()}, {self.register()}"

    def fold(self):
        return f"fold {self.register()}"

    def arithmetic(self):
        size = self.pick("qqqllwb")
        source, target = (NAMES[name][size] for name in self.registers(2))
        operation = self.pick("add add sub sub xor adc sbb cmp test or and mov".split())
        return self.pick([
            f"{operation}{size} {source}, {target}",
            f"{operation}{size} {source}, {target}",
            f"{operation}{size} {self.immediate(size)}, {target}",
            f"{self.pick(['inc', 'dec', 'neg', 'not'])}{size} {target}",
            f"{self.pick(['xchg', 'xadd', 'cmpxchg'])} {source}, {target}",
            f"lea {self.offset(1)}({self.register()}, {self.register()}, 8), {self.register()}",
            f"{self.pick(['add', 'xchg', 'sbb'])} %{self.pick('abcd')}h, %{self.pick('abcd')}l",
            f"bswap {self.register()}",
            f"movabs ${self.chance.getrandbits(64)}, {self.register()}",
            f"imul {self.register()}, {self.register()}; {self.define_flags()}",
        ])

    def memory(self):
        size = self.pick("qqllwb")
        value, base, index = self.registers(3)
        value = NAMES[value][size]
        operation = self.pick("add sub xor adc sbb cmp mov".split()) + size
        access = self.pick([
            f"{operation} {value}, @", f"{operation} @, {value}",
            f"{operation} {self.immediate(size)}, @",
            f"lock {self.pick(['xadd', 'cmpxchg', 'xchg', 'add'])} {value}, @",
            f"{self.pick(['inc', 'neg', 'not'])}{size} @", f"movswq @, {index}",
        ])
        if self.chance.random() < 0.7 or "cmpxchg" in access:
            return access.replace("@", self.place())
        return (f"movzbl {NAMES[index]['b']}, {NAMES[index]['l']}; lea arena(%rip), {base}; "
                f"{access.replace('@', f'9({base}, {index})')}; {self.scrub(base)}")

    def shift(self):
        """A count of zero leaves the flags alone, so these do not make them dead."""
        operation = self.pick("shl shr sar rol ror rcl rcr".split())
        target = self.pick([self.register(), self.place()])
        return self.pick([
            f"{operation}q %cl, {target}; setc {self.register('b')}; {self.define_flags()}",
            f"{self.pick(['rol', 'rcr'])}q $1, {target}",
            f"{operation}q ${self.pick([0, 64])}, {target}",
            f"push %rcx; mov $64, %ecx; {operation}q %cl, {target}; pop %rcx",
            f"shld $13, {self.register()}, {target}; {self.define_flags()}",
            f"btcq $5, {target}; setz {self.register('b')}; {self.define_flags()}",
        ])

    def flag_use(self):
        register = self.register()
        return self.pick([
            f"set{self.condition()} {self.pick([self.register('b'), self.place()])}",
            f"cmov{self.condition()} {self.pick([self.register(), self.place()])}, {register}",
            "lahf", "sahf", self.pick(["stc", "clc", "cmc"]),
            # Under a single-stepper pushf shows the trap flag.
            f"pushf; pop {register}; and $STATUS_FLAGS, {register}; fold {register}",
            f"push {register}; andq $STATUS_FLAGS, (%rsp); popf",
        ])

    def implicit(self):
        """Instructions that use registers without naming them."""
        aligned = f"arena+{self.offset(16)}(%rip)"
        return self.pick([
            f"mulq {self.place()}; {self.define_flags()}",
            f"orq $1, {aligned}; xor %edx, %edx; divq {aligned}; {self.define_flags()}",
            f"lock cmpxchg16b {aligned}", f"cmpxchg8b {aligned}", "cqo", "cltq",
            f"lea arena(%rip), %rbx; xlat; {self.scrub('%rbx')}",
        ])

    def string(self):
        operation = self.pick(["rep movsb", "rep stosw", "repe cmpsb", "repne scasb", "movsq"])
        if self.chance.random() < 0.3:
            operation = f"std; {operation}; cld"
        return (f"lea arena+{128 + self.offset() // 4}(%rip), %rsi; lea arena+320(%rip), %rdi; "
                f"{self.pick(['mov $0, %ecx', 'mov $3, %ecx', 'and $7, %ecx'])}; {operation}; "
                f"{self.scrub('%rsi', '%rdi')}")

    def stack(self):
        first, second = self.registers(2)
        return self.pick([
            f"push {first}; push {second}; pop {first}; pop {second}",
            f"pushq {self.place()}; popq {self.place()}",
            "enter $24, $0; leave",
            f"mov %rsp, {first}; lea -200(%rsp), %rsp; mov {first}, %rsp; {self.scrub(first)}",
        ])

    def system(self):
        """A system call leaves its return address in rcx and the flags in r11."""
        return self.pick([
            "mov $-1, %rdi; system 3; 1: lea 1b(%rip), %rdi; sub %rdi, %rcx; "
            f"and $STATUS_FLAGS, %r11; {self.scrub('%rdi')}",
            f"mov $-1, %rdi; system 3; {self.scrub('%rcx', '%r11')}",
            f"rdtsc; {self.scrub('%rax', '%rdx')}", "pause", "endbr64", "mfence",
            "nopw 0(%rax, %rax)", f"prefetcht0 {self.place()}",
        ])

    def x87(self):
        return f"fildl {self.place()}; fiaddl {self.place()}; fistpq {self.place()}"

    def bit_manipulation(self):
        if self.vector_bits < 256:
            return self.arithmetic()
        first, second = self.registers(2)
        return self.pick([
            f"mulx {self.place()}, {first}, {second}", f"rorx $9, {self.place()}, {first}",
            f"shlx {first}, {self.place()}, {second}", f"movbe {self.place()}, {first}",
            f"andn {self.place()}, {first}, {second}; {self.define_flags()}",
            f"crc32q {self.place()}, {first}", f"popcnt {self.place()}, {first}",
        ])

    def vector(self, width="x", count=16):
        """The translator keeps its running total in the last register."""
        return f"%{width}mm{self.pick([15, count - 1, self.chance.randrange(count)])}"

    def sse(self):
        operation = self.pick("paddq psubd pxor paddb punpcklqdq unpckhps movdqa cvtdq2ps".split())
        return self.pick([
            f"{operation} {self.pick([self.vector(), self.place(16)])}, {self.vector()}",
            f"movdqu {self.vector()}, {self.place()}", f"movq {self.register()}, {self.vector()}",
            f"movq {self.vector()}, {self.register()}",
            f"pshufd $147, {self.place(16)}, {self.vector()}",
            f"ucomisd {self.vector()}, {self.vector()}",
        ])

    def avx(self):
        if self.vector_bits < 256:
            return self.sse()
        width = self.pick("xy")
        first, second, third = (self.vector(width) for _ in range(3))
        source = self.pick([first, self.place()])
        index, mask, target = self.chance.sample(["%ymm15", "%ymm3", "%ymm14"], 3)
        return self.pick([
            f"{self.pick(['vpaddq', 'vpxor', 'vpsubw'])} {source}, {second}, {third}",
            f"vpblendvb {self.vector(width)}, {source}, {second}, {third}",
            f"vextracti128 $1, {self.vector('y')}, {self.place()}",
            f"vpermq $57, {self.vector('y')}, {self.vector('y')}", f"vptest {source}, {second}",
            f"vpsrld $26, {index}, {index}; lea arena(%rip), %rax; "
            f"vpgatherdd {mask}, (%rax, {index}, 4), {target}; {self.scrub('%rax')}",
        ])

    def avx512(self):
        if self.vector_bits < 512:
            return self.avx()
        width = self.pick("xyzz")
        first, second, third = (self.vector(width, 32) for _ in range(3))
        mask = f"%k{self.chance.randrange(1, 8)}"
        return self.pick([
            f"vpaddq {self.pick([first, self.place()])}, {second}, {third}{{{mask}}}",
            f"vpternlogd $150, {self.place()}, {second}, {third}",
            f"vpcmpd $1, {first}, {second}, {mask}", f"kmovw {self.register('l')}, {mask}",
            f"vpbroadcastq {self.register()}, {first}",
            f"vmovdqu32 {first}, {self.place()}{{{mask}}}",
        ])

    def all_vectors(self):
        """Instructions that touch every vector register without naming one."""
        area = "save_area(%rip)"
        edit = f"xor {self.register()}, save_area+400(%rip); add save_area+400(%rip), %r8"
        forms = [f"fxsave {area}; {self.sse()}; {edit}; fxrstor {area}"]
        if self.vector_bits >= 256:
            parts = "mov $0xe6, %eax; mov $0, %edx"
            forms += ["vzeroupper", "vzeroupper", "vzeroall",
                      f"{parts}; xsave {area}; {self.avx()}; {parts}; xrstor {area}"]
        return self.pick(forms)
