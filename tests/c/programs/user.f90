! The mass matrix of two intervals, through the generated module.
program user
  use sample
  implicit none
  type(c_ptr) :: device, mesh, space, op
  real(c_double) :: u(3) = [1, 2, 4], v(3), values(8)
  integer(c_int32_t) :: cells(2, 2) = reshape([1, 2, 2, 3], [2, 2]), rows(8), cols(8)
  integer(c_int64_t), parameter :: one = 1, two = 2, n = 3, entries = 8
  integer :: k

  call check(sample_device_create('cpu' // c_null_char, device))
  call check(sample_mesh_create(one, [0d0, 6d0, 18d0], n, mesh))
  call check(sample_mesh_add_elements(mesh, SAMPLE_TOPOLOGY_LINE, two, cells - 1, size(cells, kind=c_int64_t), c_null_char))
  call check(sample_space_create(mesh, SAMPLE_FAMILY_LAGRANGE, one, one, space))
  call check(sample_operator_create(device, 'mass' // c_null_char, SAMPLE_MASS_CHECKSUM, op))
  call check(sample_operator_set_space(op, 's' // c_null_char, space))
  call check(sample_operator_set_region(op, mesh, SAMPLE_REGION_CELLS, c_null_char))
  if (sample_operator_set_up(op) /= SAMPLE_ERROR_MISSING) stop 1
  if (index(sample_error_message(), '`density` has not been set') == 0) stop 2
  call check(sample_operator_set_reals(op, 'density' // c_null_char, [1d0], one))
  call check(sample_operator_apply(op, SAMPLE_MEMORY_HOST, u, n, v, n))
  if (any(abs(v - [4, 21, 20]) > 1d-12)) stop 3

  call check(sample_operator_get_coo_pattern_32(op, rows, entries, cols, entries))
  call check(sample_operator_get_coo_values(op, SAMPLE_MEMORY_HOST, values, entries))
  do k = 1, size(values)
    v(rows(k) + 1) = v(rows(k) + 1) - values(k) * u(cols(k) + 1)
  end do
  if (any(abs(v) > 1d-12)) stop 4
  call check(sample_operator_destroy(op))
  if (c_associated(op)) stop 5
  print '(a)', 'passed'

contains

  subroutine check(code)
    integer(c_int32_t), intent(in) :: code
    if (code == SAMPLE_SUCCESS) return
    print '(a)', sample_error_message()
    stop 6
  end subroutine
end program
