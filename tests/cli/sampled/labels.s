/* labels.s - the symbols that hand-written assembly has, for any architecture. Never run. */
    .text
    .globl _start
_start:                         /* No type and no size. */
    .skip 16
local_routine:
    .skip 8
local_routine.loop:             /* A local label, as NASM spells it. */
    .skip 8

    .globl outer, __outer, outer_alias
    .type outer, %function
    .type __outer, %function
    .type outer_alias, %function
__outer:
outer_alias:
outer:
    .skip 8
plain_label:
    .skip 8
    .type nested, %function
nested:
    .skip 8
    .size nested, 8
    .skip 8
    .size outer, 32
    .size __outer, 32
    .size outer_alias, 32

    .skip 16                    /* Belongs to nothing. */

    .type chooser, %function
    .globl chosen
    .type chosen, %gnu_indirect_function
chosen:
chooser:
    .skip 16
    .size chooser, 16
    .size chosen, 16

    .type last, %function       /* Size 0, at the end of the section. */
last:
    .skip 16
