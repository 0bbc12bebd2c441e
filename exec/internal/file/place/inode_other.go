//go:build !unix

package place

import "io/fs"

func inode(fs.FileInfo) uint64 { return 0 }
