//! Asks the driver why a device was lost, with `VK_EXT_device_fault`.

use std::ffi::CStr;
use std::ptr;

use ash::vk;

use super::Fault;
use crate::engine::device::ffi::cast;
use crate::engine::device::{DeviceRequest, PhysicalDevice, RawDevice, chain};
use crate::engine::extension::NewDevice;

pub(super) fn request_feature(physical: &PhysicalDevice<'_>, request: &mut DeviceRequest<'_>) {
    request.add_feature::<vk::PhysicalDeviceFaultFeaturesEXT<'_>>(
        physical,
        "fault descriptions",
        ash::ext::device_fault::NAME,
        |features| &mut features.device_fault,
    );
}

/// One device's function for describing a loss, if it has the feature.
pub(super) struct FaultReader(Option<vk::PFN_vkGetDeviceFaultInfoEXT>);

impl FaultReader {
    /// # Safety
    ///
    /// The device's create info is valid.
    pub(super) unsafe fn load(device: &NewDevice<'_>) -> Self {
        // SAFETY: as the caller promises, and the function has the field's type.
        unsafe {
            let function =
                chain::find::<vk::PhysicalDeviceFaultFeaturesEXT<'_>>(device.info.p_next)
                    .filter(|features| features.device_fault != 0)
                    .and_then(|_| device.function(c"vkGetDeviceFaultInfoEXT"));
            Self(cast(function))
        }
    }

    /// `None` unless the device is lost, and the driver describes that.
    pub(super) fn read(&self, raw: &RawDevice) -> Option<Fault> {
        let get = self.0.filter(|_| raw.is_lost())?;
        let succeeds = |result| matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE);
        let mut counts = vk::DeviceFaultCountsEXT::default();
        // SAFETY: the feature is enabled, and the device is lost (VUID 07336).
        succeeds(unsafe { get(raw.device.handle(), &mut counts, ptr::null_mut()) }).then_some(())?;

        counts.vendor_binary_size = 0;
        let mut addresses =
            vec![vk::DeviceFaultAddressInfoEXT::default(); counts.address_info_count as usize];
        let mut vendor =
            vec![vk::DeviceFaultVendorInfoEXT::default(); counts.vendor_info_count as usize];
        let mut info = vk::DeviceFaultInfoEXT {
            p_address_infos: if addresses.is_empty() {
                ptr::null_mut()
            } else {
                addresses.as_mut_ptr()
            },
            p_vendor_infos: if vendor.is_empty() {
                ptr::null_mut()
            } else {
                vendor.as_mut_ptr()
            },
            ..Default::default()
        };
        // SAFETY: as above, and the arrays have the room that `counts` states.
        succeeds(unsafe { get(raw.device.handle(), &mut counts, &mut info) }).then_some(())?;
        addresses.truncate(counts.address_info_count as usize);
        vendor.truncate(counts.vendor_info_count as usize);

        let text = |text: Result<&CStr, _>| {
            text.map(|text| text.to_string_lossy().into_owned())
                .unwrap_or_default()
        };
        let address_lines = addresses.iter().map(|at| {
            format!(
                "{:?} at {:#x}, to a precision of {} bytes",
                at.address_type, at.reported_address, at.address_precision
            )
        });
        let vendor_lines = vendor.iter().map(|found| {
            format!(
                "{} (code {:#x}, data {:#x})",
                text(found.description_as_c_str()),
                found.vendor_fault_code,
                found.vendor_fault_data
            )
        });
        Some(Fault {
            description: text(info.description_as_c_str()),
            details: address_lines.chain(vendor_lines).collect(),
            addresses: addresses.iter().map(|at| at.reported_address).collect(),
        })
    }
}
