/* Where an object's references are, whatever its shape. */
#ifndef SP_RUNTIME_HEAP_LAYOUTS_H
#define SP_RUNTIME_HEAP_LAYOUTS_H

#include "runtime/heap/object.h"

/* A struct sp_layout with its bitmaps turned into offsets: those of the fixed part, then those
 * within one element. It is never changed or freed. */
struct sp_known_layout {
  uintptr_t type, header;
  size_t size, element_size;
  uint32_t fixed_count, element_count;
  uint32_t offsets[];
};
extern const struct sp_known_layout *sp_layouts[SP_SHAPE_END] __attribute__((visibility("hidden")));

/* Padding may count as further elements, whose references are null. */
SP_INLINE size_t sp_traced_elements(uintptr_t object, const struct sp_known_layout *layout) {
  return layout->element_count
             ? (sp_object_size(object) - SP_HEADER_SIZE - layout->size) / layout->element_size
             : 0;
}

/* Visits the slots of one part of a layout, which is at `part`, from the address `start` to `end`.
 */
SP_INLINE void sp_each_offset(uintptr_t part, const uint32_t *offsets, size_t count, size_t width,
                              uintptr_t start, uintptr_t end,
                              void (*visit)(uintptr_t slot, size_t width, void *data), void *data) {
  size_t first = 0;
  for (size_t last = start > part ? count : 0; first < last;) {
    size_t middle = (first + last) / 2;
    if (part + offsets[middle] + width <= start)
      first = middle + 1;
    else
      last = middle;
  }
  for (size_t i = first; i < count && part + offsets[i] < end; i++)
    visit(part + offsets[i], width, data);
}

/* Visits the reference slots that overlap the bytes from `start` to `end`. The two of an ephemeron
 * count. */
SP_INLINE void sp_each_slot(uintptr_t object, uintptr_t start, uintptr_t end,
                            void (*visit)(uintptr_t slot, size_t width, void *data), void *data) {
  uintptr_t header = sp_header(object), fields = object + SP_HEADER_SIZE;
  size_t width = sp_reference_width(header);
  if (sp_shape(header) < SP_SHAPE_FIRST_LAYOUT) {
    end = sp_min(end, fields + sp_reference_count(object, header) * width);
    for (uintptr_t slot = sp_max(start, fields) & -width; slot < end; slot += width)
      visit(slot, width, data);
    return;
  }
  const struct sp_known_layout *layout = sp_layouts[sp_shape(header)];
  uintptr_t elements = fields + layout->size;
  if (start < elements)
    sp_each_offset(fields, layout->offsets, layout->fixed_count, width, start, end, visit, data);
  if (!layout->element_count)
    return;
  end = sp_min(end, elements + sp_traced_elements(object, layout) * layout->element_size);
  size_t skipped = (sp_max(start, elements) - elements) / layout->element_size;
  for (uintptr_t at = elements + skipped * layout->element_size; at < end;
       at += layout->element_size)
    sp_each_offset(at, layout->offsets + layout->fixed_count, layout->element_count, width, start,
                   end, visit, data);
}

#endif
