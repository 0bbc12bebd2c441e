package parquet

import (
	"bytes"
	"errors"
	"io"
	"slices"

	wire "github.com/parquet-go/parquet-go/encoding/thrift"
	thrift "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxLZ4Ratio is the most that a block can grow when it is decompressed.
const maxLZ4Ratio = 255

var errPageSizes = errors.New("a page's sizes are impossible")

// checkLZ4 decompresses every page of a column chunk. Before version 0.33, parquet-go takes a damaged LZ4 block
// for a buffer that is too short, and doubles that until the process runs out of memory.
func checkLZ4(file io.ReaderAt, chunk *thrift.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	data, err := io.ReadAll(io.NewSectionReader(file, start, chunk.TotalCompressedSize))
	pages := bytes.NewBuffer(data)
	headers := wire.NewDecoder(new(wire.CompactProtocol).NewReader(pages))
	var plain []byte
	for err == nil && pages.Len() > 0 {
		var header thrift.PageHeader
		if err := headers.Decode(&header); err != nil {
			return err
		}
		// Version 2 leaves a page's levels uncompressed, and may leave all of it so.
		v2, packed, size := header.DataPageHeaderV2.V, int(header.CompressedPageSize), int(header.UncompressedPageSize)
		levels := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if levels < 0 || levels > packed || packed > pages.Len() || size < 0 || size > maxLZ4Ratio*packed {
			return errPageSizes
		}
		if block := pages.Next(packed)[levels:]; !v2.IsCompressed.Valid || v2.IsCompressed.V {
			plain = slices.Grow(plain[:0], size)[:size]
			_, err = lz4.UncompressBlock(block, plain)
		}
	}
	return err
}
