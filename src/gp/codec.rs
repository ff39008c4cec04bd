//! The bytes of stored factors and tables: arrays of little-endian numbers, each after its length.

use std::io::{self, Read, Write};

use bytemuck::Pod;

const _: () = assert!(cfg!(target_endian = "little"), "stored factors are little-endian");

pub fn write<T: Pod>(out: &mut dyn Write, values: &[T]) -> io::Result<()> {
    out.write_all(&(values.len() as u64).to_le_bytes())?;
    out.write_all(bytemuck::cast_slice(values))
}

fn read_len(input: &mut dyn Read) -> io::Result<usize> {
    let mut len = [0; 8];
    input.read_exact(&mut len)?;
    Ok(u64::from_le_bytes(len) as usize)
}

pub fn read<T: Pod>(input: &mut dyn Read) -> io::Result<Vec<T>> {
    let mut values = vec![T::zeroed(); read_len(input)?];
    input.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}

pub fn read_into<T: Pod>(input: &mut dyn Read, values: &mut [T]) -> io::Result<()> {
    if read_len(input)? != values.len() {
        return Err(mismatch());
    }
    input.read_exact(bytemuck::cast_slice_mut(values))
}

pub fn mismatch() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the stored factor does not match its model")
}
