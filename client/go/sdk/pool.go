package sdk

import (
	"math/bits"
	"sync"
)

// bufferPool keeps buffers by powers of two. Unlike gRPC's own, it does not zero megabytes that are about to be
// overwritten.
type bufferPool [bits.UintSize]sync.Pool

var requestBuffers = new(bufferPool)

func (p *bufferPool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, 1) - 1))
	buffer, ok := p[class].Get().(*[]byte)
	if !ok {
		fresh := make([]byte, 1<<class)
		buffer = &fresh
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	if size := cap(*buffer); size > 0 {
		p[bits.Len(uint(size))-1].Put(buffer)
	}
}
