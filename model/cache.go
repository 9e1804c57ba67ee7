package model

import "textsql/model/torch"

// A Cache holds each layer's keys and values, [rows, heads, length, width],
// during generation. It owns its tensors until Free. The zero value is empty.
type Cache struct {
	layers [][2]growing
}

// growing is a tensor with spare room along its length, so that a step copies only what is new.
type growing struct {
	buffer *torch.Tensor
	length int
}

const spareLength = 48

func (g *growing) filled() *torch.Tensor { return g.buffer.Narrow(2, 0, g.length) }

func (g *growing) append(more *torch.Tensor) {
	shape := more.Shape()
	added := shape[2]
	if g.buffer == nil || g.length+added > g.buffer.Size(2) {
		shape[2] = g.length + added + max(spareLength, g.length/4)
		larger := torch.Empty(more.DType(), more.Device(), shape...)
		if g.buffer != nil {
			larger.Narrow(2, 0, g.length).CopyFrom(g.filled())
		}
		g.replace(larger)
	}
	g.buffer.Narrow(2, g.length, added).CopyFrom(more)
	g.length += added
}

func (g *growing) replace(buffer *torch.Tensor) {
	g.buffer.Free()
	g.buffer = buffer.Keep()
}

// Append adds keys and values to a layer, and returns all that the layer then holds.
func (c *Cache) Append(layer int, key, value *torch.Tensor) (keys, values *torch.Tensor) {
	for len(c.layers) <= layer {
		c.layers = append(c.layers, [2]growing{})
	}
	torch.Scope(func() {
		c.layers[layer][0].append(key)
		c.layers[layer][1].append(value)
	})
	return c.Layer(layer)
}

// Layer returns a layer's keys and values, as views that the next Select may change.
func (c *Cache) Layer(layer int) (keys, values *torch.Tensor) {
	return c.layers[layer][0].filled(), c.layers[layer][1].filled()
}

// truncate forgets all but the first length keys and values of each row.
func (c *Cache) truncate(length int) {
	for layer := range c.layers {
		c.layers[layer][0].length, c.layers[layer][1].length = length, length
	}
}

// Select makes row i what row rows[i] was. Only the rows that change are copied.
func (c *Cache) Select(rows []int) {
	var sources, targets []int
	for target, source := range rows {
		if source != target {
			sources = append(sources, source)
			targets = append(targets, target)
		}
	}
	for layer := range c.layers {
		for part := range c.layers[layer] {
			g := &c.layers[layer][part]
			torch.Scope(func() {
				if len(rows) > g.buffer.Size(0) {
					g.replace(g.buffer.Rows(rows))
					return
				}
				// All sources are read before any is overwritten.
				filled := g.filled()
				moved := make([]*torch.Tensor, len(sources))
				for index, source := range sources {
					moved[index] = filled.Select(0, source)
					if source < len(rows) && rows[source] != source {
						moved[index] = moved[index].Clone()
					}
				}
				for index, target := range targets {
					filled.Select(0, target).CopyFrom(moved[index])
				}
				g.replace(g.buffer.Narrow(0, 0, len(rows)))
			})
		}
	}
}

// Free releases the cache's tensors.
func (c *Cache) Free() {
	for _, layer := range c.layers {
		layer[0].buffer.Free()
		layer[1].buffer.Free()
	}
	c.layers = nil
}
