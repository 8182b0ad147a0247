package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"io"
)

// A repository may hold plaintext Secrets, so its objects reach the disk only
// encrypted. A sealed file is a random nonce and then its content in AES-CTR,
// which can be read at any offset. Under another key it fails its checksums, and is a miss.

const nonceSize = 12

// newKey derives a cipher from secret, or from chance if that is empty.
func newKey(secret []byte) cipher.Block {
	if len(secret) == 0 {
		secret = []byte(rand.Text())
	}
	key := sha256.Sum256(secret)
	block, _ := aes.NewCipher(key[:]) // the size is right
	return block
}

// A seal encrypts and decrypts one file.
type seal struct {
	key   cipher.Block
	nonce [nonceSize]byte
}

func newSeal(key cipher.Block) seal {
	s := seal{key: key}
	_, _ = rand.Read(s.nonce[:])
	return s
}

// streamAt is the key stream from an offset of the content on. It serves 64 GiB.
func (s seal) streamAt(offset int64) cipher.Stream {
	stream := cipher.NewCTR(s.key, binary.BigEndian.AppendUint32(s.nonce[:], uint32(offset/aes.BlockSize)))
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

// apply encrypts or decrypts p, which lies at offset, in place.
func (s seal) apply(p []byte, offset int64) { s.streamAt(offset).XORKeyStream(p, p) }

// An unsealer reads the content that follows a sealed file's nonce.
type unsealer struct {
	seal
	file io.ReaderAt
}

func (u unsealer) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, ErrDamaged
	}
	n, err := u.file.ReadAt(p, nonceSize+offset)
	u.apply(p[:n], offset)
	return n, err
}
