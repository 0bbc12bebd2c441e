#include "textflag.h"

// SPREAD fills a vector register with one byte.
#define SPREAD(c, x, y) \
	MOVL         $c, AX; \
	VMOVD        AX, x;  \
	VPBROADCASTB x, y

// MARK stores the bits of the 32 bytes at in. As signed bytes, all that is not ASCII is less than a space.
#define MARK(in, out) \
	VMOVDQU   in(SI), Y3; \
	VPCMPEQB  Y3, Y0, Y4; \
	VPCMPEQB  Y3, Y1, Y5; \
	VPCMPGTB  Y3, Y2, Y3; \
	VPOR      Y4, Y5, Y4; \
	VPOR      Y3, Y4, Y3; \
	VPMOVMSKB Y3, AX;     \
	MOVL      AX, out(DI)

// func markBlocksAVX2(dst, data *byte, blocks int)
TEXT ·markBlocksAVX2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ blocks+16(FP), CX
	SPREAD(0x22, X0, Y0) // quote
	SPREAD(0x5C, X1, Y1) // backslash
	SPREAD(0x20, X2, Y2) // space

block:
	MARK(0, 0)
	MARK(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET
