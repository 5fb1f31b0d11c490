//! Names and types for what the host passes to kernels.
//!
//! OpenCL takes a kernel's arguments by position, and its structures as bytes. So a search declares each of
//! them once in Rust, with [`kernels`] and [`shared_structs`], and a test compares those declarations with
//! the kernels' sources (see `declarations.rs`).

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::memory::ClMem;

use super::buffer::View;
#[cfg(test)]
use super::declarations::Type;

/// Plain data that has a counterpart in OpenCL C.
pub(crate) trait DeviceType: Pod {
    #[cfg(test)]
    fn describe() -> Type;
}

/// OpenCL's `float2`, where it is not a complex number.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Float2(pub f32, pub f32);

/// Pairs Rust types with the names of OpenCL scalars or vectors of the same size.
macro_rules! built_in_types {
    ($($rust:ty = $opencl:literal),*) => {$(
        impl $crate::compute::opencl::arguments::DeviceType for $rust {
            #[cfg(test)]
            fn describe() -> $crate::compute::opencl::declarations::Type {
                $crate::compute::opencl::declarations::Type::built_in($opencl, size_of::<Self>())
            }
        }
    )*};
}
pub(crate) use built_in_types;

built_in_types!(
    u8 = "uchar",
    u16 = "ushort",
    u32 = "uint",
    u64 = "ulong",
    f32 = "float",
    Float2 = "float2",
    Complex32 = "float2"
);

impl<T: DeviceType, const LENGTH: usize> DeviceType for [T; LENGTH] {
    #[cfg(test)]
    fn describe() -> Type {
        T::describe().array(LENGTH)
    }
}

/// What can be passed to a kernel: a value, or a view of a buffer.
pub(crate) trait Argument {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError>;

    /// The type of the parameter that takes this argument.
    #[cfg(test)]
    fn parameter_type() -> Type
    where
        Self: Sized;
}

impl<T: DeviceType> Argument for T {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError> {
        // SAFETY: the driver copies the value, and refuses it if its size is not the parameter's.
        unsafe { kernel.set_arg(index, self) }
    }

    #[cfg(test)]
    fn parameter_type() -> Type {
        T::describe()
    }
}

impl<T: DeviceType, const WRITABLE: bool> Argument for View<'_, T, WRITABLE> {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError> {
        // SAFETY: the handle is live, and the driver keeps the memory while a launch uses it.
        unsafe { kernel.set_arg(index, &self.memory.get()) }
    }

    #[cfg(test)]
    fn parameter_type() -> Type {
        T::describe().pointer(WRITABLE)
    }
}

/// All the arguments of one kernel, except the `grid_offset` that the queue puts before them.
pub(crate) trait Arguments {
    /// The enum of a search's kernels.
    type Kernel;
    /// The kernel that takes these arguments.
    const KERNEL: Self::Kernel;

    fn in_order(&self) -> impl IntoIterator<Item = &dyn Argument>;
}

/// Declares a search's kernels: an enum with a variant for each, and a struct of the same name with its
/// [`Arguments`]. `Name = "function" { parameter: Type, .. }` lists the parameters in the kernel's order.
macro_rules! kernels {
    (
        $(#[$enum_doc:meta])* $vis:vis enum $kernels:ident<$life:lifetime>;
        $($(#[$doc:meta])* $name:ident = $function:literal { $($field:ident: $type:ty,)* })*
    ) => {
        $(#[$enum_doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $vis enum $kernels {
            $($name,)*
        }

        impl $kernels {
            /// The name of the kernel's function.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => $function,)*
                }
            }

            /// Every kernel's name and parameters.
            #[cfg(test)]
            #[allow(clippy::extra_unused_lifetimes, reason = "the parameters' types use it")]
            pub fn signatures<$life>() -> Vec<$crate::compute::opencl::declarations::Signature> {
                use $crate::compute::opencl::{arguments::Argument, declarations::Signature};
                vec![$(Signature {
                    kernel: $function,
                    parameters: vec![$((stringify!($field), <$type>::parameter_type())),*],
                }),*]
            }
        }

        $(
            $(#[$doc])*
            $vis struct $name<$life> {
                $(pub $field: $type,)*
            }

            impl $crate::compute::opencl::arguments::Arguments for $name<'_> {
                type Kernel = $kernels;
                const KERNEL: $kernels = $kernels::$name;

                fn in_order(
                    &self,
                ) -> impl IntoIterator<Item = &dyn $crate::compute::opencl::arguments::Argument> {
                    [$(&self.$field as &dyn $crate::compute::opencl::arguments::Argument),*]
                }
            }
        )*
    };
}
pub(crate) use kernels;

/// Declares structs that kernels have too, under the same names and with the same fields.
macro_rules! shared_structs {
    ($(
        $(#[$doc:meta])* $vis:vis struct $name:ident {
            $($(#[$field_doc:meta])* $field_vis:vis $field:ident: $type:ty,)*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $vis struct $name {
            $($(#[$field_doc])* $field_vis $field: $type,)*
        }

        impl $crate::compute::opencl::arguments::DeviceType for $name {
            #[cfg(test)]
            fn describe() -> $crate::compute::opencl::declarations::Type {
                use $crate::compute::opencl::declarations::{Field, Type};
                let fields = vec![$(Field {
                    name: stringify!($field),
                    offset: std::mem::offset_of!(Self, $field),
                    of_type: <$type>::describe(),
                }),*];
                Type::structure(stringify!($name), size_of::<Self>(), fields)
            }
        }
    )*};
}
pub(crate) use shared_structs;
